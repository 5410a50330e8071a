//! What the tables say about instructions, for people.
