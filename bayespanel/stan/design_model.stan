// The likelihood, given `intercept` and `effects`, with the priors of design_parameters.stan.
sigma ~ lognormal(log_sigma_mean, 1);
site_sd ~ normal(0, site_scale);
if (likelihood == 0 && n_sites == 0 && n_periods == 0) {
  y ~ outcome(X, intercept, effects, row_weight, row_offset);
} else {
  vector[N] eta = X * effects + intercept + row_offset;
  if (n_sites > 0) {
    site_effect ~ normal(0, site_sd[1]);
    eta += site_effect[site] - dot_product(site_share, site_effect);
  }
  if (n_periods > 0) {
    time_slope ~ lognormal(append_row(0, log(head(time_slope, n_periods - 1))), slope_sd);
    eta += ramps * time_slope;
    target += dot_product(events, log(time_slope));
  }
  if (likelihood == 0) {
    target += dot_product(row_weight, response .* eta - log1p_exp(eta));
  } else if (likelihood == 1) {
    target += -0.5 * dot_product(row_weight, square(response - eta)) / square(sigma[1])
              - sum(row_weight) * log(sigma[1]);
  } else {
    target += dot_product(response, eta);
    for (s in 1 : n_sets) {
      target += -log_sum_exp(eta[set_start[s] : set_start[s + 1] - 1]);
    }
  }
}
