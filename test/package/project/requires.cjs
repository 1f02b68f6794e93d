const roundTrip = require('./round-trip.cjs');

void roundTrip(require('lograft'), require('lograft/client'));
