"""An Avantes behind a stand-in for its library, and an Ocean as a USB device under seabreeze's own protocol code."""
