"""The peer of `run`: scikit-learn, paho, and a commit for each sample. Arguments: PORT BROKER_PORT DATABASE"""

import json
import sqlite3
import sys
import time
import warnings

import numpy as np
import serial
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from sklearn.neural_network import MLPClassifier

warnings.simplefilter("ignore")
inputs = np.random.default_rng(0).normal(size=(200, 3))
model = MLPClassifier((32, 16, 8), max_iter=5).fit(inputs, inputs[:, 1] < 0)
db = sqlite3.connect(sys.argv[3])
db.execute("CREATE TABLE samples (time, voltage, current, probability)")
client = Client(CallbackAPIVersion.VERSION2)
client.connect("127.0.0.1", int(sys.argv[2]))
client.loop_start()
for line in serial.Serial(sys.argv[1]):
    volts, amps = map(float, line.split(b","))
    odds = float(model.predict_proba([[volts, amps, time.time() % 86400 / 86400]])[0, 1])
    db.execute("INSERT INTO samples VALUES (?, ?, ?, ?)", (time.time(), volts, amps, odds))
    db.commit()
    client.publish("plain/reading", json.dumps({"voltage": volts, "current": amps, "battery": odds > 0.5}))
