"""Whether TD learning will succeed, how soon and why, without running an agent."""
