"""The learned energy: a conditional random field over rotamers that refines its own candidates."""
