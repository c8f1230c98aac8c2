//! Wait states, causes, properties and their merging.
