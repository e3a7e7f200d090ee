"""`hornwork serve`: the live page and its review queue, over HTTP on loopback."""
