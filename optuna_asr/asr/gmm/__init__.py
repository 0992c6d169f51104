"""Tree-tied Gaussian-mixture HMMs."""
