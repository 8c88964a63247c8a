"""Power transforms to central normality (Raymaekers and Rousseeuw 2021)."""
