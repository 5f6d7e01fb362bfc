"""The Python client. It is as small as any other could be: ZeroMQ and MessagePack."""

from tutee.client.connection import Client, Subscription

__all__ = ["Client", "Subscription"]
