//! Samples a rank's stacks from outside and names their code.
