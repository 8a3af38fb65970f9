"""Structure files: reading them, finding the residues to pack, and writing the result back."""

from maxprod.protein.structure.protein import Protein, read_protein

__all__ = ["Protein", "read_protein"]
