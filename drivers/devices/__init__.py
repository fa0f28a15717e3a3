"""A file for each device, and the serial port and I2C bus that they share."""
