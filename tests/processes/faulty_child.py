"""A child for the supervisor's tests. It sends heartbeats until it is told how to go wrong."""

import select
import sys
import time

from tutee.processes.channel import Channel

service = Channel()
if not (greeting := service.receive_settings(str)):
    sys.exit(3)
service.send(greeting)
while not select.select([service.socket], [], [], 0.05)[0]:
    service.send("heartbeat")
order = service.receive(str)
if order == "exit":
    sys.exit(4)
if order == "garble":
    service.send(7)
while order == "spin":
    pass
time.sleep(60)
