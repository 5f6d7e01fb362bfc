"""Skills: recording, fitting, playing, aiming at objects, correcting and practising them."""
