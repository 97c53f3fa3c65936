"""Results that trials depend on, each computed once and cached."""
