"""Side-chain packing: structure, sites, candidate rotamers, factor graph, packed structure."""
