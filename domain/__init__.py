"""Events, aggregate states and rules. Time and ids are passed in."""
