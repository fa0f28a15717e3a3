"""The running product: command line, loop, store, MQTT and web page."""
