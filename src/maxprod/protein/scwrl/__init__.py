"""The model of Yanover and Weiss (2002): a rotamer library, and SCWRL's repulsion between atoms."""

from maxprod.protein.scwrl.graph import rotamer_graph

__all__ = ["rotamer_graph"]
