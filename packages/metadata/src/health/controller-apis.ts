import {
  array,
  bool,
  defineApi,
  diskSpace,
  int32,
  int64,
  struct,
  structs,
  uint16,
  uuid,
} from '@lograft/protocol';
import { defineControllerApi, origin, replicaFields } from '../controller-apis.ts';

const reportFields = {
  directoryId: uuid,
  isController: bool,
  /** It has finished starting, and has not begun to stop. */
  isReady: bool,
  /** Null if it could not be measured. */
  disk: diskSpace.nullable(),
};

/** What the controller asks of every node, whatever its roles. */
export const InspectNode = defineApi({
  name: 'InspectNode',
  key: 1095,
  versions: { min: 0, max: 0 },
  flexibleFrom: 0,
  request: {},
  response: reportFields,
});

/** Answered only by a controller that has just heard from a majority, so never from a view that is out of date. */
export const InspectNodes = defineControllerApi(
  'InspectNodes',
  1096,
  {},
  {
    leaderId: int32.default(-1),
    term: int32.default(-1),
    commitIndex: int64.default(-1),
    /** Every node that follows the metadata log. `report` is null if it gave no prompt answer. */
    replicas: structs({
      ...replicaFields,
      isVoter: bool,
      /** It has also just reported that it is ready. */
      isCaughtUp: bool,
      report: struct(reportFields).nullable(),
    }).default([]),
  },
);

/** It names how far the asker had read the log, so a repeat succeeds and a late copy undoes no later change. */
export const ChangeVoter = defineControllerApi(
  'ChangeVoter',
  1097,
  {
    origin,
    isRemoval: bool,
    nodeId: int32,
    directoryId: uuid,
    /** A new voter must be listening on one of these. */
    ports: array(uint16),
    seenIndex: int64,
  },
  {},
);
