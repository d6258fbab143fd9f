"""The passes over an Instance, a provider and a Notifier, for the operator and the command line alike."""
