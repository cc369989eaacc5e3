"""The experiments of Chandroth, Ramakrishnan and Chandrasekharan (2023), and some that it lacks."""
