"""Discrete factor graphs, their solvers and their file formats."""
