// Keeps a server that would listen on every interface to this machine.
const dns = require("node:dns");
const { Server } = require("node:net");
const [lookup, listen] = [dns.lookup, Server.prototype.listen];
Server.prototype.listen = function (port, ...rest) {
  // Callers read their port at once, so the host is looked up without a wait.
  dns.lookup = (address, _, found) => found(null, [{ address, family: 4 }]);
  listen.call(this, port, "127.0.0.1", ...rest.filter((it) => typeof it === "function"));
  dns.lookup = lookup;
  return this;
};
