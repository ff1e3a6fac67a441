// Regression in which every marker's effect is normal, with one spread learnt from the data.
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
}
parameters {
  real intercept;
  vector[K] gamma;
  vector[P] z;
  real<lower=0> unit_tau;
  vector<lower=0>[n_halves > 0] unit_rho;
  #include design_parameters.stan
}
transformed parameters {
  real tau = global_scale * unit_tau;
  real rho = bend_scale * sum(unit_rho);
  vector[P] prior_sd = tau * append_row(rep_vector(1, P - n_halves), rep_vector(rho, n_halves));
  vector[K + P] coef = append_row(gamma, prior_sd .* z);
}
model {
  z ~ std_normal();
  unit_tau ~ student_t(global_df, 0, 1);
  unit_rho ~ std_normal();
  intercept ~ normal(0, intercept_scale);
  gamma ~ normal(0, covariate_scale);
  vector[K + P] effects = coef;
  #include design_model.stan
}
