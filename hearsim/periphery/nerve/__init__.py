"""The spiking models of the auditory nerve, from the middle ear to spikes."""
