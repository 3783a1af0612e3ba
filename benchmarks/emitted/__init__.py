"""The speed and memory of the code that comes out, beside that of One-Shot Bufferize's."""
