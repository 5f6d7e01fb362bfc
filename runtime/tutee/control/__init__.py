"""The control process, and the service's side of it."""
