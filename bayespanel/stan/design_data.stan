// What a program is told of the outcome and the design. It follows N, K and X.
array[N] int<lower=0, upper=1> y;  // 1 for a case
vector[N] response;  // y; or a standardised measurement; or, with times, 1/2 for an event
vector<lower=0>[N] row_weight;
vector[N] row_offset;
real<lower=0> intercept_scale;
real<lower=0> covariate_scale;
real<lower=0> null_information;  // in a standardised column's coefficient
int<lower=0, upper=2> likelihood;  // logistic, normal or conditional
real log_sigma_mean;
int<lower=0> n_sets;
array[n_sets + 1] int set_start;  // rows are in order of their matched set
int<lower=0> n_sites;
array[n_sites > 0 ? N : 0] int<lower=1, upper=n_sites> site;
vector<lower=0>[n_sites] site_share;
vector<lower=0>[n_sites] site_information;
real<lower=0> site_scale;
int<lower=0> n_periods;
matrix[n_periods > 0 ? N : 0, n_periods] ramps;  // times the slopes, they give a(t)
vector<lower=0>[n_periods] events;
vector<lower=0>[n_periods] slope_sd;  // of the first log slope, and of each later change
