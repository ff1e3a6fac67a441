// What a design adds to the coefficients. Each is empty in a design that lacks it.
vector<lower=0>[likelihood == 1] sigma;
vector<lower=0>[n_periods] time_slope;
vector<lower=0>[n_sites > 0] site_sd;
// The multiplier spares both small and large sites a funnel, and leaves the posterior as it is.
vector<multiplier=inv_sqrt(inv_square(sum(site_sd)) + site_information)>[n_sites] site_effect;
