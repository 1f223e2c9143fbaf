"""One module for each command, as a plain function. The parts that they share are in workflows/."""
