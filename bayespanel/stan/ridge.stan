// Logistic regression in which every marker's effect is normal, with one spread learnt from the data.
functions {
  #include bernoulli_logit.stan
}
data {
  int<lower=1> N;  // rows
  int<lower=0> K;  // unpenalised covariates
  int<lower=1> P;  // markers
  matrix[N, K + P] X;  // standardised, covariates first
  array[N] int<lower=0, upper=1> y;  // 1 for a case
  vector<lower=0>[N] row_weight;
  vector[N] row_offset;
  real<lower=0> intercept_scale;
  real<lower=0> covariate_scale;
  real<lower=0> global_scale;
  real<lower=0> global_df;
}
parameters {
  real intercept;
  vector[K] gamma;
  vector[P] z;
  real<lower=0> unit_tau;
}
transformed parameters {
  real tau = global_scale * unit_tau;
  vector[K + P] coef = append_row(gamma, tau * z);
}
model {
  z ~ std_normal();
  unit_tau ~ student_t(global_df, 0, 1);
  intercept ~ normal(0, intercept_scale);
  gamma ~ normal(0, covariate_scale);
  y ~ outcome(X, intercept, coef, row_weight, row_offset);
}
generated quantities {
  vector[P] prior_sd = rep_vector(tau, P);
}
