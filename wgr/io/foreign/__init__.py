"""Genotype formats that are converted to a bed fileset before use: pgen, BGEN and VCF."""
