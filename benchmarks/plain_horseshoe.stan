// The regularised horseshoe in its usual non-centred form, as a baseline for the Stan engine:
// each half-t is a half-normal times the root of an inverse gamma.
data {
  int<lower=1> N;
  int<lower=1> P;
  matrix[N, P] X;
  array[N] int<lower=0, upper=1> y;
  real<lower=0> global_scale;
}
parameters {
  real intercept;
  vector[P] z;
  real<lower=0> global_normal;
  real<lower=0> global_mixing;
  vector<lower=0>[P] local_normal;
  vector<lower=0>[P] local_mixing;
  real<lower=0> slab_mixing;
}
transformed parameters {
  real tau = global_normal * sqrt(global_mixing);
  vector[P] coef;
  {
    vector[P] lambda2 = square(local_normal) .* local_mixing;
    real c2 = 4 * slab_mixing;
    coef = tau * z .* sqrt(c2 * lambda2 ./ (c2 + square(tau) * lambda2));
  }
}
model {
  intercept ~ normal(0, 2);
  z ~ std_normal();
  global_normal ~ normal(0, global_scale);
  global_mixing ~ inv_gamma(0.5, 0.5);
  local_normal ~ std_normal();
  local_mixing ~ inv_gamma(0.5, 0.5);
  slab_mixing ~ inv_gamma(2, 2);
  y ~ bernoulli_logit_glm(X, intercept, coef);
}
