# SPDX-License-Identifier: Apache-2.0
require 'webrick'

FIXED = ENV['FIXED'] == '1'
CART_LOCK = Mutex.new

def update_cart
  CART_LOCK.synchronize { sleep 0.1 unless FIXED }
end

def send_receipt
  sleep 0.005
end

no_delay = ->(socket) { socket.setsockopt(:TCP, :NODELAY, true) }
server = WEBrick::HTTPServer.new(BindAddress: '127.0.0.1', Port: 8000, ServerName: 'shop', AccessLog: [],
                                 DoNotReverseLookup: true, AcceptCallback: no_delay)
server.mount_proc('/health') { |_, response| response.body = 'ok' }
server.mount_proc('/buy') do |_, response|
  update_cart
  send_receipt
  response.body = 'ok'
end
trap('TERM') { server.shutdown }
server.start
