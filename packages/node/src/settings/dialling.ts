import { OperatorError } from '@lograft/host';
import type { SaslCredentials } from '@lograft/protocol';
import { type SecurityProtocol, usesSasl, usesTls } from './addresses.ts';
import type { GivenSettings } from './given-settings.ts';
import { network } from './honoured.ts';
import { interBrokerListenerName, type ListenerConfig, protocolOf } from './listeners.ts';
import { resolveDialCredentials } from './sasl.ts';
import { resolveTls, type TlsConfig } from './tls-config.ts';

/** How this node reaches one kind of listener on other nodes. It takes theirs to be set up as its own settings say. */
export interface DialConfig {
  readonly listenerName: string;
  readonly protocol: SecurityProtocol;
  readonly tls: TlsConfig | undefined;
  readonly credentials: SaslCredentials | undefined;
  /** No setting names the listener, so the other node's may be a different one. */
  readonly isAssumed?: boolean;
}

export interface Dialling {
  readonly controller: DialConfig;
  /** For brokers and bookies that are not reached at a controller's address. */
  readonly interBroker: DialConfig;
}

export function resolveDialling(given: GivenSettings, listeners: readonly ListenerConfig[]): Dialling {
  const [quorumName = ''] = given.value(network.controllerListenerNames);
  const resolve = (listenerName: string, logIn: () => SaslCredentials | undefined): DialConfig => {
    const protocol = protocolOf(given, listenerName);
    const tls = usesTls(protocol) ? resolveTls(given, listenerName, protocol) : undefined;
    return { listenerName, protocol, tls, credentials: usesSasl(protocol) ? logIn() : undefined };
  };
  const controller = resolve(quorumName, () => resolveDialCredentials(given, quorumName, 'controller'));
  const chosen = interBrokerListenerName(given);
  const name = chosen ?? listeners.find(({ isController }) => !isController)?.name ?? quorumName;
  const isAssumed = chosen === undefined;
  if (name === quorumName) return { controller, interBroker: { ...controller, isAssumed } };

  // Unless told otherwise, controllers reach each other's brokers at their controller listeners, and may meet no other node.
  const mayBeUnused = isAssumed && listeners.some(({ isController }) => isController);
  const interBroker = resolve(name, () => {
    try {
      return resolveDialCredentials(given, name, 'interBroker');
    } catch (error) {
      if (mayBeUnused && error instanceof OperatorError) return undefined;
      throw error;
    }
  });
  return { controller, interBroker: { ...interBroker, isAssumed } };
}
