"""Derives the data files that `maxprod.protein` ships."""
