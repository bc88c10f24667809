"""A small file of each format, with the features that its writers use."""

GML = """Creator "someone"
graph [ directed 1  # arcs
  node [ id 7 label "R&amp;D [1]" value 2 graphics [ x 1.5 ] ]
  node [ id 3 label "#b" source "web" ]
  edge [ source 7 target 3 value 2.5e0 ]
  edge [ source 7 target 3 ]
]
"""
METIS = "% sizes and weights\n4 2 11\n5 2 7\n6 1 7 3 2\n1 2 2\n9\n"
GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="w" for="edge" attr.name="Weight" attr.type="double"><default>4</default></key>
  <key id="c" for="node" attr.name="club" attr.type="int"><default>9</default></key>
  <key id="b" attr.name="member" attr.type="boolean"/>
  <graph edgedefault="undirected">
    <edge source="007" target="é"><data key="w"> 2.5 </data></edge>
    <node id="007"><data key="c">1</data><data key="b"> TRUE </data></node>
    <node id="é">
      <graph edgedefault="undirected"><node id="R&amp;D"/></graph>
      <data key="c">2</data>
    </node>
    <edge source="é" target="R&amp;D"/>
  </graph>
</graphml>
"""
GEXF = """<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">
  <graph defaultedgetype="directed">
    <attributes class="node">
      <attribute id="0" title="club" type="integer"><default>9</default></attribute>
    </attributes>
    <attributes class="edge"><attribute id="0" title="cost" type="float"/></attributes>
    <nodes>
      <node id="0" label="Ann"><attvalues><attvalue for="0" value="1"/></attvalues></node>
      <node id="1" label="Bob"><viz:size value="3"/></node>
    </nodes>
    <edges>
      <edge source="0" target="1" weight="2.5"/>
      <edge source="1" target="0"><attvalues><attvalue for="0" value="7"/></attvalues></edge>
    </edges>
  </graph>
</gexf>
"""
PAJEK = """*Network friends
*Vertices 4
1 "Ann Lee" 0.1 0.2 box ic Red
2 Bob
3 "007" [1-5]
4 "Zoë"
*Arcs :1 "likes"
1 2 2.5 c Blue
% a comment
2 3 c Red
*Edgeslist
4 1 3
*Partition clubs
*Vertices 4
1
1
2
2
"""
MATRIX_MARKET = "%%MatrixMarket matrix coordinate real general\n% note\n3 3 2\n1 2 .5\n3 1 -2e0\n"
KONECT = "% bip posweighted\n% 3 2 3\n1 1  0.5 1082040961\n1\t2\t2\t1082040999\n2 1 3\n"
