"""The parts that the jobs are made of."""
