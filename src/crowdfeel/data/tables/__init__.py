"""Files to named columns of cells, however they were saved."""
