"""What each kernel did: its time, its work, its pipes and its place under the roofs."""
