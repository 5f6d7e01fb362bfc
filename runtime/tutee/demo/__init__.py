"""What `tutee demo` shows. It is an ordinary client of a daemon in a scratch home."""
