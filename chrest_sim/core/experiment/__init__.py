"""What an experiment is: stimuli, phases and conditions. It knows no theory."""
