"""PCL's PCD: ascii, binary and binary_compressed, organised or not."""
