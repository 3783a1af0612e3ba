"""The program that the engine decides on, and the reasons that it gives."""
