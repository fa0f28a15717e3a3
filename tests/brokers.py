"""A broker of the test's own on a free loopback port, and a subscriber that remembers what it heard."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin")


def free_port():
    """A connection that has just closed keeps the system from giving the port to another test for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return server.getsockname()[1]


def wait_for(check, seconds=30, what=None):
    """It rests for as long as the check took, or a check that starts a command would keep a core busy."""
    deadline = (asked := time.monotonic()) + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or check}"
        time.sleep(min(0.02 + time.monotonic() - asked, 1))
        asked = time.monotonic()
    return result


class Broker:
    """Mosquitto where it is installed, else the demo's embedded broker. `settings` need Mosquitto."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.folder, self.settings = folder, settings
        self.process = None

    def start(self):
        if MOSQUITTO:
            config = self.folder / f"mosquitto-{self.port}.conf"
            config.write_text(f"user root\nmax_queued_messages 0\nlistener {self.port} 127.0.0.1\n{self.settings}\n")
            command = [MOSQUITTO, "-c", config]
        else:
            command = [sys.executable, "-m", "pondpower.daemon.mqtt.embedded", str(self.port)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        wait_for(self._listening, what="the broker")
        return self

    def stop(self):
        self.process.kill()
        self.process.communicate()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    """Hears `topic` from the moment it is made, and again after the broker restarts. It can publish too."""

    def __init__(self, port, topic="#", prepare=lambda client: None, client_id=""):
        self.messages = []
        self.subscribed = 0
        self.client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id)
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: setattr(self, "subscribed", self.subscribed + 1)
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        prepare(self.client)
        self.client.connect_async("127.0.0.1", port)
        self.client.loop_start()
        wait_for(lambda: self.subscribed, what="a subscription")

    def texts(self, topic):
        return [message.payload.decode() for message in self.messages if message.topic == topic]

    def objects(self, topic):
        return [json.loads(text) for text in self.texts(topic) if text]

    def last(self, topic):
        return ([None, *self.texts(topic)])[-1]

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(10)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
