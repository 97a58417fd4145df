"""What generated scenes are made of: primitives, thin-walled parts, furniture, plants and terrain."""
