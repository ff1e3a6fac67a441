// Regression with a horseshoe prior on the markers, regularised by a slab (Piironen and Vehtari
// 2017) unless has_slab is 0. With has_local 0 it is the ridge, and with no markers the baseline.
// One program serves all, as each would take a minute to compile.
functions {
  #include bernoulli_logit.stan
}
data {
  int<lower=1> N;  // rows
  int<lower=0> K;  // unpenalised covariates
  int<lower=0> P;  // markers
  int<lower=0, upper=P> n_halves;  // how many of them, at the end, are halves of bends
  matrix[N, K + P] X;  // standardised, covariates first
  #include design_data.stan
  real<lower=0> global_scale;
  real<lower=0> global_df;
  real<lower=0> bend_scale;
  int<lower=0, upper=1> has_local;
  real<lower=0> local_df;
  int<lower=0, upper=1> has_slab;
  real<lower=0> slab_scale;
  real<lower=0> slab_df;
}
transformed data {
  // A low guess at what the data tell about a coefficient. It affects speed, not the posterior.
  real information = 0.1 * null_information;
  vector[P] is_half = append_row(rep_vector(0, P - n_halves), rep_vector(1, n_halves));
  vector[P - has_local * P] ones = rep_vector(1, P - has_local * P);  // the ridge's lambdas
}
parameters {
  real intercept;
  vector[K] gamma;
  vector[P] z;
  // Each of these is empty in a model that lacks it.
  vector<lower=0>[has_local * P] lambda;
  vector<lower=0>[P > 0] unit_tau;
  vector<lower=0>[n_halves > 0] unit_rho;
  vector<lower=0>[has_slab && P > 0] unit_slab;  // (slab / slab_scale) squared
  #include design_parameters.stan
}
model {
  vector[P] precision = inv_square(global_scale * sum(unit_tau) * append_row(lambda, ones)
                                   .* (1 - is_half + is_half * bend_scale * sum(unit_rho)))
                        + sum(inv(unit_slab)) / square(slab_scale);
  // beta ~ normal(0, precision^(-1/2)), written so that neither a null nor a strong marker
  // leaves a funnel: non-centred where the prior dominates, centred where the data do.
  vector[P] beta = z .* inv_sqrt(precision + information);
  z ~ normal(0, sqrt(1 + information ./ precision));
  lambda ~ student_t(local_df, 0, 1);
  unit_tau ~ student_t(global_df, 0, 1);
  unit_slab ~ inv_gamma(slab_df / 2, slab_df / 2);
  unit_rho ~ std_normal();
  intercept ~ normal(0, intercept_scale);
  gamma ~ normal(0, covariate_scale);
  vector[K + P] effects = append_row(gamma, beta);
  #include design_model.stan
}
generated quantities {
  real tau = global_scale * sum(unit_tau);
  real slab = slab_scale * inv_sqrt(sum(inv(unit_slab)));
  real rho = bend_scale * sum(unit_rho);
  vector[P] prior_sd = inv_sqrt(inv_square(tau * append_row(lambda, ones)
                                           .* (1 - is_half + is_half * rho))
                                + inv_square(slab));
  vector[K + P] coef = append_row(gamma, z .* inv_sqrt(inv_square(prior_sd) + information));
}
