"""A fast ear without spikes: gammatone filters, compression and a low-pass filter."""
