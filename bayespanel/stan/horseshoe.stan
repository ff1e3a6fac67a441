// Regression with a horseshoe prior on the markers, regularised by a slab
// (Piironen and Vehtari 2017) unless has_slab is 0.
functions {
  #include bernoulli_logit.stan
}
data {
  int<lower=1> N;  // rows
  int<lower=0> K;  // unpenalised covariates
  int<lower=1> P;  // markers
  int<lower=0, upper=P> n_halves;  // how many of them, at the end, are halves of bends
  matrix[N, K + P] X;  // standardised, covariates first
  #include design_data.stan
  real<lower=0> global_scale;
  real<lower=0> global_df;
  real<lower=0> bend_scale;
  real<lower=0> local_df;
  int<lower=0, upper=1> has_slab;
  real<lower=0> slab_scale;
  real<lower=0> slab_df;
}
transformed data {
  // A low guess at what the data tell about a coefficient. It affects speed, not the posterior.
  real information = 0.1 * null_information;
  vector[P] is_half = append_row(rep_vector(0, P - n_halves), rep_vector(1, n_halves));
}
parameters {
  real intercept;
  vector[K] gamma;
  vector[P] z;
  vector<lower=0>[P] lambda;
  real<lower=0> unit_tau;
  vector<lower=0>[n_halves > 0] unit_rho;
  real<lower=0> unit_slab;  // (slab / slab_scale) squared
  #include design_parameters.stan
}
model {
  vector[P] precision = inv_square(global_scale * unit_tau * lambda
                                   .* (1 - is_half + is_half * bend_scale * sum(unit_rho)))
                        + has_slab / (square(slab_scale) * unit_slab);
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
  real tau = global_scale * unit_tau;
  real slab = has_slab ? slab_scale * sqrt(unit_slab) : positive_infinity();
  real rho = bend_scale * sum(unit_rho);
  vector[P] prior_sd = inv_sqrt(inv_square(tau * lambda .* (1 - is_half + is_half * rho)) + inv_square(slab));
  vector[K + P] coef = append_row(gamma, z .* inv_sqrt(inv_square(prior_sd) + information));
}
