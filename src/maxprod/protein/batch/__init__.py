"""Packing files into files: one, a folder of them on every core, or a cluster's worth."""
