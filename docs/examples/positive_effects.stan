// A variant for markers that can only rise with disease: each effect has an exponential prior.
functions {
  #include bernoulli_logit.stan
}
data {
  int<lower=1> N;
  int<lower=0> K;
  int<lower=1> P;
  matrix[N, K + P] X;
  array[N] int<lower=0, upper=1> y;
  vector<lower=0>[N] row_weight;
  vector[N] row_offset;
  real<lower=0> intercept_scale;
  real<lower=0> covariate_scale;
  real<lower=0> typical_effect;  // from StanEngine(data=...)
}
parameters {
  real intercept;
  vector[K] gamma;
  vector<lower=0>[P] z;
  real<lower=0> mean_effect;
}
transformed parameters {
  vector[K + P] coef = append_row(gamma, mean_effect * z);
}
model {
  z ~ exponential(1);
  mean_effect ~ normal(0, typical_effect);
  intercept ~ normal(0, intercept_scale);
  gamma ~ normal(0, covariate_scale);
  y ~ outcome(X, intercept, coef, row_weight, row_offset);
}
